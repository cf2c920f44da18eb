{{- define "podprof.hookConfig" -}}
grant = {{ .grant }}
grant-namespaces = {{ join ", " .grantNamespaces }}
add-ptrace-namespaces = {{ join ", " .addPtraceNamespaces }}
{{ end }}

{{- /* manifests/hook/base/daemonset.yaml says why each setting is there. */}}
{{- if .Values.hook.enabled }}
{{- $hook := .Values.hook }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: podprof-hook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "podprof.labels" . | nindent 4 }}
data:
  hook.conf: {{ include "podprof.hookConfig" $hook | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podprof-hook
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "podprof.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: podprof
      app.kubernetes.io/component: hook-installer
  minReadySeconds: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podprof
        app.kubernetes.io/component: hook-installer
      annotations:
        # The installer copies its configuration once, so a new one needs a new pod.
        checksum/config: {{ include "podprof.hookConfig" $hook | sha256sum | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- include "podprof.placement" . | trim | nindent 6 }}
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile:
          type: RuntimeDefault
        seLinuxOptions:
          type: {{ .Values.seLinuxType | quote }}
      containers:
        - name: installer
          {{- include "podprof.image" . | nindent 10 }}
          command: [podprof-hook]
          args:
            - install
            - {{ $hook.runtime }}
            - --root=/host
            - --copy-config=/config/hook.conf
            {{- with $hook.prefix }}
            - {{ print "--prefix=" . | quote }}
            {{- end }}
            {{- with $hook.settings }}
            - {{ print "--settings=" . | quote }}
            {{- end }}
            - --stay
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_CHROOT]
          resources:
            {{- toYaml $hook.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /config
              readOnly: true
            - name: host
              mountPath: /host
              mountPropagation: HostToContainer
      volumes:
        - name: config
          configMap: {name: podprof-hook}
        - name: host
          hostPath: {path: /, type: Directory}
{{- end }}
