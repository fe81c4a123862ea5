# Every back-off and retry period is the default, since those are what the scenarios test.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# Only the sandbox can reach it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}

# Leave the machine's cgroups, firewall and folders alone.
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins

# Nothing answers there, but without an address every pod gets a Warning event.
clusterDNS: [10.96.0.10]

# A full disk or a busy machine must not evict the scenarios' pods.
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}

# Scenarios run side by side, and one's pull must not hold up another's.
maxPods: 250
serializeImagePulls: false
registryPullQPS: 0
