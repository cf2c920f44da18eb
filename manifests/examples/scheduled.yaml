# Each replica is profiled for 30 seconds, every 15 minutes. A template takes `schedule` and not
# `profile`, which is a command that the agent removes once it has accepted it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations:
        podprof.io/schedule: "*/15 * * * *"
        podprof.io/options: duration=30s mode=wall
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: worker
          image: docker.io/library/python:3.12-slim
          command:
            - python3
            - -c
            - |
              import time

              def wait_for_work():
                  time.sleep(0.2)

              def work():
                  sorted(str(number) for number in range(50000))

              while True:
                  wait_for_work()
                  work()
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
