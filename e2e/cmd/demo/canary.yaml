apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: success-rate
spec:
  metrics:
    - name: success-rate
      count: 3
      interval: 1s
      successCondition: result >= 0.95
      provider:
        web:
          url: METRIC_URL
          jsonPath: "{$.value}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
spec:
  replicas: 4
  minReadySeconds: 1
  selector:
    matchLabels:
      app: checkout
  template:
    metadata:
      labels:
        app: checkout
    spec:
      containers:
        - name: app
          image: example.com/checkout:v1
  strategy:
    canary:
      steps:
        - setWeight: 25
        - pause:
            duration: 3s
        - setWeight: 50
        - analysis:
            templates:
              - templateName: success-rate
