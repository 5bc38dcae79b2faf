<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="deepassay">
{% for suite in suites %}<testsuite name="{{ suite.name }}" tests="{{ length(suite.cases) }}" failures="{{ suite.failure }}" errors="{{ suite.error }}" skipped="{{ suite.skipped }}">
{% for case in suite.cases %}<testcase classname="deepassay.{{ suite.name }}" name="{{ case.name }}" time="{{ case.seconds }}">{% if case.outcome != "" %}<{{ case.outcome }} message="{{ case.message }}"/>{% else %}<system-out>{{ case.message }}</system-out>{% endif %}</testcase>
{% endfor %}</testsuite>
{% endfor %}</testsuites>
