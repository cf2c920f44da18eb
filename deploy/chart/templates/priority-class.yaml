{{- /* manifests/base/priority-class.yaml explains this. */}}
{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: podprof
  labels:
    {{- include "podprof.labels" . | nindent 4 }}
description: Keeps the agent on a node under pressure, where it is needed most. Never evicts a pod.
value: 1000000
preemptionPolicy: Never
{{- end }}
