apiVersion: v2
name: logitd
description: A sampling service for inference engines
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
