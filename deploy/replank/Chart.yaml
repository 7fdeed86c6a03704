apiVersion: v2
name: replank
description: Replaces the nodes of a Karpenter cluster, safely and for less money
type: application
version: 0.1.0
kubeVersion: ">=1.28.0-0"
