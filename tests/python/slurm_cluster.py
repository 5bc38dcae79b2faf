"""A real Slurm of one node, on loopback alone, that shares nothing with the system's."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from campaigns import wait_for

PATH = os.environ["PATH"] + ":/usr/sbin"
IS_INSTALLED = all(
    shutil.which(name, path=PATH) for name in ("munged", "slurmctld", "slurmd", "sbatch")
)

SETTINGS = """
ClusterName=tests
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0,max_array_tasks=4
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
MaxArraySize=1001
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=3 RealMemory=8000
PartitionName=short Nodes=node Default=YES MaxTime=60
PartitionName=other Nodes=node MaxTime=120
"""


def free_ports():
    with socket.socket() as one, socket.socket() as other:
        for each in (one, other):
            each.bind(("127.0.0.1", 0))
        return one.getsockname()[1], other.getsockname()[1]


class Cluster:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="slurm"))
        self.daemons = {}
        self.settings = self.folder / "slurm.conf"
        self.environment = os.environ | {"SLURM_CONF": str(self.settings), "PATH": PATH}

    def start(self):
        self.folder.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        self.settings.write_text(
            SETTINGS.format(
                host=host, ports=free_ports(), user=getpass.getuser(), folder=self.folder
            )
        )
        (self.folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (self.folder / "munge.key").chmod(0o600)
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.spawn("munged", "-F", "--force", f"--socket={self.folder}/munge.socket", *files)
        wait_for((self.folder / "munge.socket").exists, 30)
        self.spawn("slurmctld", "-D")
        self.start_node()
        wait_for(lambda: self.ask("sinfo", "-h", "-o", "%t").split()[:1] == ["idle"], 90)

    def spawn(self, *words):
        with (self.folder / f"{words[0]}.log").open("a") as log:
            self.daemons[words[0]] = subprocess.Popen(
                words, env=self.environment, stdout=log, stderr=log, cwd=self.folder
            )

    def start_node(self, *flags):
        self.spawn("slurmd", "-D", "-N", "node", *flags)

    def restart_node(self):
        """As after a reboot: it forgets its jobs, and kills them."""
        self.daemons["slurmd"].kill()
        self.daemons["slurmd"].wait()
        self.start_node("-c")

    def ask(self, *words):
        return subprocess.run(words, env=self.environment, capture_output=True, text=True).stdout

    def jobs(self, states="PD,R,CG", form="%i"):
        return self.ask("squeue", "-h", "-r", "-t", states, "-o", form).splitlines()

    def empty(self):
        self.ask("scancel", "--user", getpass.getuser())
        wait_for(lambda: not self.jobs(), 90)

    def stop(self):
        for daemon in reversed(self.daemons.values()):
            daemon.terminate()
            try:
                daemon.wait(10)
            except subprocess.TimeoutExpired:
                daemon.kill()
        shutil.rmtree(self.folder)
