# Keeps the clusters in a ConfigMap up to date:
#   kubectl create configmap addonctl-clusters --from-file clusters/    (it skips subfolders)
# Create the service account addonctl, and give it a role with deploy/iam/update.json.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: addonctl
spec:
  schedule: "*/30 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # the next run finishes the job
      activeDeadlineSeconds: 10800 # or a pod that never starts would block every later run
      template:
        spec:
          serviceAccountName: addonctl
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: addonctl
              image: REGISTRY/addonctl:VERSION # where you pushed the image of deploy/Dockerfile
              args: [update, -f, /clusters]
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {memory: 256Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: clusters, mountPath: /clusters, readOnly: true}
          volumes:
            - name: clusters
              configMap: {name: addonctl-clusters}
