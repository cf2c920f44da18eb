{{- /* manifests/base/admission-policy.yaml explains this. */}}
{{- if include "podprof.since130" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podprof-agent
  labels:
    {{- include "podprof.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
  matchConditions:
    - name: sent-by-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:podprof-agent'
  variables:
    - name: tokenNodes
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - expression: oldObject.spec.?nodeName.orValue('') in variables.tokenNodes
      message: podprof's agent may change only pods on its own node
      reason: Forbidden
    - expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?generateName == oldObject.metadata.?generateName &&
        variables.before.all(key, key.startsWith('podprof.io/') || key in variables.after) &&
        variables.after.all(key, key.startsWith('podprof.io/') ||
          (key in variables.before && variables.before[key] == variables.after[key]))
      message: podprof's agent may change only podprof.io/* annotations
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podprof-agent
  labels:
    {{- include "podprof.labels" . | nindent 4 }}
spec:
  policyName: podprof-agent
  validationActions: [Deny]
{{- end }}
