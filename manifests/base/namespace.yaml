apiVersion: v1
kind: Namespace
metadata:
  name: podprof
  labels:
    # The other levels forbid hostPID, host paths and SYS_PTRACE. Whoever may create pods here is
    # root on every node, so put nothing else in this namespace.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
