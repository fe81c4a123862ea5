# A canary that stops at 20% until a person, or a later pipeline stage, promotes it.
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: checkout
spec:
  replicas: 5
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
        - setWeight: 20
        - pause: {}
