# A trainer that uses its node's daemon.
apiVersion: v1
kind: Pod
metadata:
  name: hopd-trainer
spec:
  restartPolicy: OnFailure
  runtimeClassName: nvidia
  securityContext:
    runAsUser: 1000
    supplementalGroups: [7400]
  containers:
    - name: trainer
      image: hopd-trainer
      imagePullPolicy: IfNotPresent
      command: [torchrun, --standalone, /examples/graphsage_blocks.py]
      env:
        # torch and Triton want both, and the image does not know this user.
        - {name: HOME, value: /tmp}
        - {name: USER, value: trainer}
      resources:
        limits: {nvidia.com/gpu: 1}
      volumeMounts:
        - {name: sockets, mountPath: /run/hopd}
  volumes:
    - name: sockets
      hostPath: {path: /run/hopd, type: Directory}
