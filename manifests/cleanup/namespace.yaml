# As in base/: it may have been deleted with the rest, and goes for good with this.
apiVersion: v1
kind: Namespace
metadata:
  name: podprof
  labels:
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
