# Installs the hook on each node. Optional, and applied after manifests/: see docs/hook.md.
# Deleting it leaves the nodes as they are; apply uninstall/ first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
configMapGenerator:
  - name: podprof-hook
    namespace: podprof
    files: [hook.conf]
