apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podprof-hook
  namespace: podprof
  labels:
    app.kubernetes.io/name: podprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: podprof
      app.kubernetes.io/component: hook-installer
  # An installer that fails exits at once, and so stops a rollout at the first node.
  minReadySeconds: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podprof
        app.kubernetes.io/component: hook-installer
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile:
          type: RuntimeDefault
        # SELinux's container_t may not write the node's files.
        seLinuxOptions:
          type: spc_t
      containers:
        - name: installer
          image: localhost/podprof:0.1.0
          imagePullPolicy: IfNotPresent
          command: [podprof-hook]
          args: [install, auto, --root=/host, --copy-config=/config/hook.conf, --stay]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [SYS_CHROOT] # for --root
          resources:
            requests:
              cpu: 1m
              memory: 8Mi
            limits:
              memory: 64Mi
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /config
              readOnly: true
            - name: host
              mountPath: /host
              # Or the pod would keep volumes mounted that the node has unmounted.
              mountPropagation: HostToContainer
      volumes:
        - name: config
          configMap: {name: podprof-hook}
        - name: host
          hostPath: {path: /, type: Directory}
