apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: podprof
description: Keeps the agent on a node under pressure, where it is needed most. Never evicts a pod.
value: 1000000
preemptionPolicy: Never
