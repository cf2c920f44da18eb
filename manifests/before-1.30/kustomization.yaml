# `minimal`, less what Kubernetes before 1.30 does not know. With no admission policy, the agent's
# token can patch any field of any pod, and so can the users' roles wherever they are bound.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../minimal
patches:
  - target: {group: admissionregistration.k8s.io}
    patch: |
      $patch: delete
      kind: Any
      metadata: {name: any}
  - target: {kind: DaemonSet, name: podprof-agent}
    patch: |
      - op: remove
        path: /spec/template/spec/securityContext/appArmorProfile
      - op: remove
        path: /spec/template/spec/containers/0/volumeMounts/2/recursiveReadOnly
