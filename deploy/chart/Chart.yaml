apiVersion: v2
name: podprof
description: A profiler for Python, Ruby and native code in containers, driven by annotations on pods
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [profiler, flamegraph, pprof]
