"""Sleeps again and again, and each time gets a CPU only after everyone else."""
import os
import time

print("ready", flush=True)
os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
while True:
    time.sleep(0.03)
    sum(range(20000))
