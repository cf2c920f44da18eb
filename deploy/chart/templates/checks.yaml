{{- /* Faults that the schema could refuse only with a message that names no remedy. */}}
{{- $store := .Values.store }}
{{- if and $store.credentials $store.existingSecret }}
{{- fail "store.credentials and store.existingSecret are both set; keep one" }}
{{- end }}
{{- if and (not $store.url) (or $store.credentials $store.existingSecret $store.endpoint) }}
{{- fail "store.url is empty, so nothing would be uploaded; set it, as in s3://BUCKET/PREFIX" }}
{{- end }}
{{- if regexMatch "[?&]sig=|://[^/]*@" (toString $store.url) }}
{{- fail "store.url holds a secret, which whoever may read pods would see; move it to store.credentials or store.existingSecret" }}
{{- end }}
{{- if and .Values.hook.settings (eq .Values.hook.runtime "auto") }}
{{- fail "hook.settings goes with one runtime; set hook.runtime, as in containerd" }}
{{- end }}
