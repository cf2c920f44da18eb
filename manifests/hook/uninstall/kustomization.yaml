# Turns the installer into an uninstaller. Delete it once it has rolled out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
patches:
  - target: {kind: DaemonSet, name: podprof-hook}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args
        value: [uninstall, auto, --root=/host, --stay]
      - op: remove
        path: /spec/template/spec/containers/0/volumeMounts/0
      - op: remove
        path: /spec/template/spec/volumes/0
