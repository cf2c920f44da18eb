apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podprof-agent
  namespace: podprof
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: podprof
      app.kubernetes.io/component: agent
  updateStrategy:
    # No surge: two agents must not share a node's folder.
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podprof
        app.kubernetes.io/component: agent
      annotations:
        # What appArmorProfile says below, for kubelets before 1.30.
        container.apparmor.security.beta.kubernetes.io/agent: unconfined
        prometheus.io/scrape: "true"
        prometheus.io/port: "9473"
    spec:
      serviceAccountName: podprof-agent
      priorityClassName: podprof
      hostPID: true
      # A Service's variables could be mistaken for the agent's PODPROF_* settings.
      enableServiceLinks: false
      # The agent takes up to 20 seconds to save running jobs and report them.
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        # Added capabilities reach no other user.
        runAsUser: 0
        runAsGroup: 0
        seccompProfile:
          type: RuntimeDefault
        # The runtime's default profile, and SELinux's container_t, forbid reading a process that
        # is confined in another way.
        appArmorProfile:
          type: Unconfined
        seLinuxOptions:
          type: spc_t
      containers:
        - name: agent
          image: localhost/podprof:0.1.0
          imagePullPolicy: IfNotPresent
          command: [podprof-agent]
          # Settings are variables and not flags, so that an overlay can merge them by name.
          env:
            - name: PODPROF_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: PODPROF_CGROUP_ROOT
              value: /host/sys/fs/cgroup
            - name: PODPROF_LISTEN
              value: ":9473"
            # For `kubectl podprof`, on the pod's loopback alone.
            - name: PODPROF_DOWNLOAD_PORT
              value: "9474"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add:
                - SYS_PTRACE # to open another process's memory and mappings
                - DAC_READ_SEARCH # /proc/PID/mem is readable by its owner alone
                - CHECKPOINT_RESTORE # to read a library that was replaced or deleted
                - BPF # to load the kernel engine's program
                - PERFMON # to run it on a CPU-clock event
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            limits:
              cpu: "1"
              # The agent runs only as many jobs, of 128 MiB each, as fit in this.
              memory: 1Gi
          ports:
            - name: metrics
              containerPort: 9473
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 10
            failureThreshold: 120
          # A slow answer from a busy node is no reason to lose the jobs that are looking into it.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 10
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: data
              mountPath: /var/lib/podprof
            - name: grants
              mountPath: /run/podprof
              readOnly: true
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              # With cgroup v1, each hierarchy is a further mount below this one.
              recursiveReadOnly: IfPossible
            # Only links, whose names tell `podprof ps` each container's pod. The logs stay outside.
            - name: container-names
              mountPath: /var/log/containers
              readOnly: true
      volumes:
        - name: data
          hostPath: {path: /var/lib/podprof, type: DirectoryOrCreate}
        - name: grants
          hostPath: {path: /run/podprof, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: container-names
          hostPath: {path: /var/log/containers, type: DirectoryOrCreate}
