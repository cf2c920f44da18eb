apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: podprof
resources:
  - namespace.yaml
  - rbac.yaml
  - admission-policy.yaml
  - user-roles.yaml
  - user-policy.yaml
  - priority-class.yaml
  - daemonset.yaml
