# The images are REGISTRY/web, REGISTRY/worker and REGISTRY/migrate.
registry: registry.example.com/shop
tag: v1

web:
  replicas: 2
worker:
  # Empty for the release's tag.
  tag: ""
migrate:
  command: [/migrate, up]
