# Updates a fleet, with one pod for each wave, in turn. Number the waves from 0, and set completions to their count.
#   addonctl render -f clusters/ > clusters.yaml
#   kubectl create configmap addonctl-clusters --from-file clusters.yaml
# Create the service account addonctl, and give it a role with deploy/iam/update.json.
apiVersion: batch/v1
kind: Job
metadata:
  name: addonctl
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 1 # Kubernetes starts the lowest index first
  backoffLimit: 0 # a wave that fails stops the later ones
  template:
    spec:
      serviceAccountName: addonctl
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: check-every-wave
          image: &image REGISTRY/addonctl:VERSION # where you pushed the image of deploy/Dockerfile
          args: [plan, -f, /clusters]
          resources: &resources
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: clusters, mountPath: /clusters, readOnly: true}
      containers:
        - name: addonctl
          image: *image
          args: [update, -f, /clusters, --wave, "$(WAVE)", --soak, 10m]
          env:
            - name: WAVE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources: *resources
          securityContext: *restricted
          volumeMounts: *mounts
      volumes:
        - name: clusters
          configMap: {name: addonctl-clusters}
