# Something to profile. It knows nothing of podprof, and has no right of any kind.
#
#   kubectl apply -f manifests/examples/pod.yaml
#   kubectl annotate pod web-0 podprof.io/profile=10s
apiVersion: v1
kind: Pod
metadata:
  name: web-0
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: web
      image: docker.io/library/python:3.12-slim
      command:
        - python3
        - -c
        - |
          import time

          def fibonacci(n):
              return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

          while True:
              fibonacci(25)
              time.sleep(0.05)
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
