# Uploads every profile to a bucket. The keys stay out of Git, in a Secret that you create:
#
#   kubectl -n podprof create secret generic podprof-store \
#       --from-literal AWS_ACCESS_KEY_ID=... --from-literal AWS_SECRET_ACCESS_KEY=...
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - path: agent.yaml
