apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podprof-cleanup
  namespace: podprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: podprof
      app.kubernetes.io/component: cleanup
  # One that fails exits at once, and so never counts as rolled out.
  minReadySeconds: 5
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podprof
        app.kubernetes.io/component: cleanup
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      affinity:
        # Both ways: it waits for a node's agent and installer to go, and no new one starts beside it.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              namespaceSelector: {}
              labelSelector:
                matchExpressions:
                  - {key: app.kubernetes.io/name, operator: In, values: [podprof]}
                  - {key: app.kubernetes.io/component, operator: In, values: [agent, hook-installer]}
      securityContext:
        runAsUser: 0
        runAsGroup: 0
        seccompProfile:
          type: RuntimeDefault
        # SELinux's container_t may not write the node's files.
        seLinuxOptions:
          type: spc_t
      containers:
        - name: cleanup
          image: localhost/podprof:0.1.0
          imagePullPolicy: IfNotPresent
          command: [podprof-hook]
          # Add --prefix if the hook was installed with one.
          args: [purge, --root=/host, --stay]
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
            - name: host
              mountPath: /host
              # Or the pod would keep volumes mounted that the node has unmounted.
              mountPropagation: HostToContainer
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
