# Apply this after podprof is uninstalled, and delete it once it has rolled out.
# It DELETES EVERY PROFILE on the nodes, those that still wait for an upload too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: podprof
resources:
  - namespace.yaml
  - daemonset.yaml
