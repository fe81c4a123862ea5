# Helm runs this before it changes anything else, and waits for it. The Job stays
# until the next release, so that the gate can report on it and show its log.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: {app: shop}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: "{{ .Values.registry }}/migrate:{{ .Values.tag }}"
          command: {{ toJson .Values.migrate.command }}
