# A canary that needs nobody: a short soak, then a check that must pass.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: success-rate
spec:
  metrics:
    - name: success-rate
      count: 3
      interval: 1s # minutes, in production
      successCondition: result >= 0.95
      provider:
        web:
          url: http://metrics.example.com/checkout/success-rate
          jsonPath: "{$.value}"
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
spec:
  replicas: 4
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
          image: registry.example.com/checkout:v1
  strategy:
    canary:
      steps:
        - setWeight: 25
        - pause: {duration: 2s} # minutes, in production
        - analysis:
            templates:
              - templateName: success-rate
        - setWeight: 50
