apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
cgroupRoot: /@CGROUP@
volumePluginDir: /var/lib/kubelet/volume-plugins
clusterDomain: cluster.local
# Nothing answers there unless a test starts a server.
clusterDNS: ["@ADDRESS@"]
# Only the lab can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
# The machine is not the kubelet's to manage.
oomScoreAdj: 0
failSwapOn: false
resolvConf: ""
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
featureGates: {KubeletInUserNamespace: true}
nodeStatusUpdateFrequency: 2s
