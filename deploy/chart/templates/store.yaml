{{- with .Values.store.credentials }}
apiVersion: v1
kind: Secret
metadata:
  name: podprof-store
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "podprof.labels" $ | nindent 4 }}
data:
  {{- range $name, $value := . }}
  {{ $name }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
{{- with .Values.store.ca }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: podprof-store-ca
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "podprof.labels" $ | nindent 4 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
