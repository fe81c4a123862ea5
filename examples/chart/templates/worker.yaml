apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
  labels: {app: shop}
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
        - name: worker
          image: "{{ .Values.registry }}/worker:{{ .Values.worker.tag | default .Values.tag }}"
