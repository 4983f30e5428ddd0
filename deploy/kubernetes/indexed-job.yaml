# Splits a fleet over pods, with a folder of clusters for each index:
#   kubectl create configmap addonctl-clusters-0 --from-file clusters/0/    (and so on)
# Waves hold only within a folder. Create the service account addonctl, and give it a role with deploy/iam/update.json.
apiVersion: batch/v1
kind: Job
metadata:
  name: addonctl
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimitPerIndex: 1
  podFailurePolicy:
    rules:
      - action: FailIndex # a refusal would only be repeated
        onExitCodes: {operator: In, values: [3]}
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
          args: [update, -f, "/clusters/$(INDEX)"]
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: clusters-0, mountPath: /clusters/0, readOnly: true}
            - {name: clusters-1, mountPath: /clusters/1, readOnly: true}
      volumes:
        - name: clusters-0
          configMap: {name: addonctl-clusters-0}
        - name: clusters-1
          configMap: {name: addonctl-clusters-1}
