"""Measures how many bugs `deepassay diagnose` finds, and how often it accuses correct scripts.

    python bench/diagnosis/run.py PROGRAM [CASE ...]

Of the 48 bugs, 20 are in PyTorch, 14 in Keras, 8 in Lightning and 6 in Hugging Face's Trainer. The
51 correct scripts are 16 of this benchmark's, 22 official examples of the frameworks on small data,
and 13 others.

docs/measurements.md has the main results. These further ones are from two Zen 3 cores. Of the 16
bugs that were chosen blind, 14 are now found, at the right line. The miss that is not a language
model is a learning rate that is too high, of which `diagnose` reports only the saturated layer.

The cost of watching is from 34 correct scripts that take 1 to 42 s alone, while the other core had
work. Three take over 1.5 times as long. Two are scripts of 1.3 s, at 1.6 and 1.8 times, since
starting costs 0.8 s. The third loads its images in worker processes, and took 1.35 and 1.65 times
as long in two runs.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import CASES, CHECKS
from later_bugs import LATER

TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class Outcome:
    name: str
    result: dict[str, Any]

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Those that ask the user to act, which notes do not."""
        return [each for each in self.result.get("findings", []) if each["level"] != "note"]

    @property
    def causes(self) -> list[dict[str, Any]]:
        """A finding that the model learns badly names a cause only through a confirmed fix."""
        return [
            each
            for each in self.findings
            if each["check"] in CHECKS.get(self.name, ())
            and (each["check"] != "learning" or (each["fix"] or {}).get("confirmed"))
        ]

    @property
    def right_line(self) -> bool:
        bug = CASES[self.name].bug
        return bug is not None and any(each["line"] in bug.lines for each in self.causes)

    @property
    def has_fault(self) -> bool:
        return any(each["level"] == "fault" for each in self.findings)

    @property
    def failed(self) -> bool:
        return "findings" not in self.result

    @property
    def verdict(self) -> str:
        if self.failed:
            return "ERROR"
        if CASES[self.name].bug is None:
            return "FALSE ALARM" if self.has_fault else "no fault"
        if not self.causes:
            return "MISSED"
        return "found" if self.right_line else "WRONG LINE"


def diagnose(program: Path, name: str, budget: str = "0") -> Outcome:
    command = [str(program), "diagnose", "train.py", "--budget", budget, "--jobs", "1", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "train.py").write_text(CASES[name].script)
        try:
            process = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            return Outcome(name, {"error": str(error)})
    try:
        return Outcome(name, json.loads(process.stdout))
    except json.JSONDecodeError:
        return Outcome(name, {"error": process.stderr})


def print_row(outcome: Outcome) -> None:
    bug = CASES[outcome.name].bug
    lines = ",".join(map(str, bug.lines)) if bug else ""
    findings = ", ".join("{level} {check}:{line}".format(**each) for each in outcome.findings)
    detail = json.dumps(outcome.result) if outcome.failed else findings
    print(f"{outcome.name:38} {outcome.verdict:12} {lines:12} {detail}", flush=True)


def _rate(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.0%})"


def print_rates(outcomes: Sequence[Outcome]) -> None:
    bugs = [each for each in outcomes if CASES[each.name].bug]
    later = [each for each in bugs if each.name in LATER]
    for title, group in (("All bugs", bugs), ("Later bugs", later)):
        if group:
            found = _rate([bool(each.causes) for each in group])
            print(f"{title}: found {found}, right line {_rate([o.right_line for o in group])}")
    if correct := [each for each in outcomes if CASES[each.name].bug is None]:
        print(f"Correct scripts with a fault: {_rate([each.has_fault for each in correct])}")
    print(f"Runs without a diagnosis: {_rate([each.failed for each in outcomes])}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the deepassay program")
    parser.add_argument("names", nargs="*", help="the cases to run (default: all)")
    parser.add_argument("--budget", default="0", help="time for proving fixes, per case")
    parser.add_argument("--keep", type=Path, help="a folder for each case's script and result")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in CASES]:
        parser.error(f"no case is named {', '.join(unknown)}; choose from {', '.join(CASES)}")

    print(f"{'case':38} {'outcome':12} {'bug at':12} findings (level check:line)")
    outcomes = []
    for name in arguments.names or CASES:
        outcome = diagnose(arguments.program.resolve(), name, arguments.budget)
        outcomes.append(outcome)
        print_row(outcome)
        if arguments.keep:
            folder = arguments.keep / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "train.py").write_text(CASES[name].script)
            (folder / "result.json").write_text(json.dumps(outcome.result, indent=2))
    print()
    print_rates(outcomes)


if __name__ == "__main__":
    main()
