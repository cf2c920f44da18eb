apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podprof-agent
  namespace: podprof
spec:
  template:
    spec:
      containers:
        - name: agent
          env:
            # An example: put your own store and bucket here. On AWS, drop the endpoint and set
            # PODPROF_UPLOAD_REGION.
            - name: PODPROF_UPLOAD
              value: s3://profiles/prod
            - name: PODPROF_UPLOAD_ENDPOINT
              value: https://s3.example.com
            - name: PODPROF_UPLOAD_CREDENTIALS
              value: /etc/podprof/store
          volumeMounts:
            # A whole folder, because the kubelet never updates a subPath.
            - name: store
              mountPath: /etc/podprof/store
              readOnly: true
      volumes:
        - name: store
          secret:
            secretName: podprof-store
            defaultMode: 0400
