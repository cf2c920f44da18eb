# The default install: kubectl apply -k manifests/
# Overlays build on base/, because kustomize lets no folder build on its own parent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
