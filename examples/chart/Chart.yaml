apiVersion: v2
name: shop
description: A canary Rollout, a worker Deployment and a migration Job, to be gated as one release
version: 0.1.0
