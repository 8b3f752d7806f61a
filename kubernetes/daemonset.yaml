# One daemon on each node with a GPU. That node's trainers reach it through /run/hopd.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hopd
spec:
  selector:
    matchLabels: {app: hopd}
  template:
    metadata:
      labels: {app: hopd}
    spec:
      runtimeClassName: nvidia
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      # The host's folders belong to root. Pods in this group may connect.
      securityContext: {runAsUser: 0, runAsGroup: 7400}
      containers:
        - name: hopd
          image: hopd
          imagePullPolicy: IfNotPresent
          args: [--runtime-dir, /run/hopd, --state-dir, /var/lib/hopd]
          env:
            # It shares the trainers' GPUs, so it must not be allotted any of its own.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
          resources:
            # The daemon's budgets are shares of this limit.
            requests: {cpu: "4", memory: 64Gi}
            limits: {memory: 64Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          # Reading the stored graphs may take minutes.
          startupProbe:
            exec: {command: [hopctl, status]}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 900
          livenessProbe:
            exec: {command: [hopctl, status]}
            periodSeconds: 30
            timeoutSeconds: 30
            failureThreshold: 4
          volumeMounts:
            - {name: sockets, mountPath: /run/hopd}
            - {name: graphs, mountPath: /var/lib/hopd}
      volumes:
        - name: sockets
          hostPath: {path: /run/hopd, type: DirectoryOrCreate}
        - name: graphs
          hostPath: {path: /var/lib/hopd, type: DirectoryOrCreate}
