# SYS_PTRACE and DAC_READ_SEARCH alone: for least privilege, and for kernels before 5.9 or runtimes
# that do not know CHECKPOINT_RESTORE, BPF and PERFMON. It has no kernel engine, cannot sample running
# native code, and cannot read a library that was replaced or deleted after the process started.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: DaemonSet, name: podprof-agent}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/securityContext/capabilities/add
        value: [SYS_PTRACE, DAC_READ_SEARCH]
