# Reports drift: the job fails, with exit code 2 and the plan in its log, when a cluster differs from its file.
# It writes nothing, so a bad update is never sent again unseen. Alert on its failures.
#   addonctl render -f clusters/ > clusters.yaml
#   kubectl create configmap addonctl-clusters --from-file clusters.yaml
# Create the service account addonctl-plan, and give it a role with deploy/iam/plan.json.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: addonctl-drift
spec:
  schedule: "*/30 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1500 # or a pod that never starts would block every later run
      template:
        spec:
          serviceAccountName: addonctl-plan
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: addonctl
              image: REGISTRY/addonctl:VERSION # where you pushed the image of deploy/Dockerfile
              args: [plan, -f, /clusters, --detailed-exitcode]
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
