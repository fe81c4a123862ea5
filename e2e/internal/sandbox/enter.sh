# Process 1 of the sandbox: it prepares the namespaces, and runs its arguments.
# The kernel kills every other process in the sandbox when this one exits.
set -eu
mount() { "$BUSYBOX" mount "$@"; }

"$BUSYBOX" hostname real
"$BUSYBOX" ip link set lo up
"$BUSYBOX" ip address add "$NODE_IP/32" dev lo

# unshare has cut the mounts off from the machine's. The kubelet needs them shared with its containers.
mount --make-rshared /
for dir in /run /var/lib /var/log; do
  mount -t tmpfs -o mode=755 tmpfs "$dir"
done

# Mounted again, each cgroup hierarchy has the sandbox's own group as its root.
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  "$BUSYBOX" umount /sys/fs/cgroup
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  # Version 2 allows processes only in the leaves.
  mkdir /sys/fs/cgroup/init
  echo $$ >/sys/fs/cgroup/init/cgroup.procs
  while read -r pid; do echo "$pid" >/sys/fs/cgroup/init/cgroup.procs; done </sys/fs/cgroup/cgroup.procs 2>/dev/null || true
else
  hierarchies=$(grep -E '^[^ ]+ /sys/fs/cgroup/[^ ]+ cgroup2? ' /proc/mounts)
  "$BUSYBOX" umount -l /sys/fs/cgroup
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  echo "$hierarchies" | while read -r source dir type options _; do
    mkdir "$dir"
    mount -t "$type" -o "$options" "$source" "$dir"
  done
fi

# The kubelet writes these settings, which belong to the whole machine. It gets copies.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
  copy=/run/sysctl-${setting##*/}
  cat "/proc/sys/$setting" >"$copy"
  mount --bind "$copy" "/proc/sys/$setting"
done

# Descriptor 3 closes when the program that started the sandbox dies.
trap 'exit 143' TERM
(read -r _ <&3 || kill 1) &
"$@" 3<&- &
wait $!
