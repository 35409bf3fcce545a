# The command lines of container engines.
#
#   engines         programs whose `run` takes Docker's options
#   engine_options  options before `run` that take a value
#   aliases         the long name of each other spelling of an option of `run`
#   switches        the options of Docker's and Podman's `run` that take no value; all others take one
#   controlled      the engines whose containers qwendiag lists, stops and starts
#   client_variables  how the names of variables start that would affect the engine's own program
#   idle_commands   how the command of a container ends whose server was started in some other way
#   idle_programs   likewise, a word of a command that names no server
#   managers        a label that shows who else controls a container, `unless` its value starts so
#   fields          how each setting under Config and HostConfig of `inspect` is given to `run`
#   as_created      the options that are taken from Podman's Config.CreateCommand, in place of
#                   fields in which it leaves out GPUs or adds its own defaults
#
# A field that is empty, or as in the image, needs no option. One that is not listed makes qwendiag
# leave the container alone, and `ignore` is for one that changes nothing or that another covers. A
# list or a map gives its option once for each member. An entry is the option, or has these keys:
#
#   option   its name
#   usual    values that need no option
#   form     the value, where {Key} is that member and {} the whole; {:Key} adds a colon before it,
#            and is nothing if that is empty
#   joiner   between a map's key and its value, if not "="
#   except   how the keys of a map start that are left out
#   refuse   phrases in its JSON that no option can give
#   reader   a function of lib/config/container_copy.c that does it instead

engines: [docker, podman, nerdctl, docker.exe, podman.exe]
engine_options: [-H, --host, -c, --context, --config, -l, --log-level, --connection, --url, --root,
                 --runroot, --runtime, --cgroup-manager, --storage-driver, -n, --namespace]

aliases:
  -a: --attach
  -c: --cpu-shares
  -d: --detach
  -e: --env
  -h: --hostname
  -i: --interactive
  -l: --label
  -m: --memory
  -p: --publish
  -P: --publish-all
  -q: --quiet
  -t: --tty
  -u: --user
  -v: --volume
  -w: --workdir
  --net: --network

switches: [--detach, --disable-content-trust, --help, --init, --interactive, --no-healthcheck,
           --oom-kill-disable, --privileged, --publish-all, --quiet, --read-only, --rm, --sig-proxy,
           --tty, --use-api-socket, --env-host, --http-proxy, --no-hostname, --no-hosts, --passwd,
           --read-only-tmpfs, --replace, --rmi, --rootfs, --tls-verify, --unsetenv-all]

controlled: [docker, podman]
client_variables: [DOCKER_, CONTAINER_, CONTAINERS_, PODMAN_, REGISTRY_AUTH_, STORAGE_, XDG_, DBUS_,
                   LD_, DYLD_, SSL_CERT_, SSH_, BASH, SHELLOPTS, GODEBUG, PATH, HOME, TMPDIR, IFS]
idle_commands: [" sh", " bash", " zsh", /sh, /bash, /zsh, sleep infinity, sleep inf, -f /dev/null]
idle_programs: [sleep, tail, cat, sshd, jupyter, jupyter-lab, jupyter-notebook, code-server]

managers:
  com.docker.swarm.task.id:
    name: Docker Swarm
    remedy: put start and stop hooks in qwendiag.yaml
  io.kubernetes.pod.name:
    name: Kubernetes
    remedy: put start and stop hooks in qwendiag.yaml
  PODMAN_SYSTEMD_UNIT:
    name: a systemd unit
    remedy: name that with --systemd, or put start and stop hooks in qwendiag.yaml
    unless: podman-compose@  # which labels every container so, with or without a unit

as_created:
  options: [--device, --gpus, --group-add, --ulimit, --cpus, --cpu-period, --cpu-quota]
  fields: [HostConfig.Devices, HostConfig.GroupAdd, HostConfig.Ulimits, HostConfig.NanoCpus,
           HostConfig.CpuPeriod, HostConfig.CpuQuota]

fields:
  Config.Hostname: {reader: hostname}
  Config.Domainname: --domainname
  Config.User: --user
  Config.Tty: --tty
  Config.OpenStdin: --interactive
  Config.Env: {reader: variables}
  Config.WorkingDir: {option: --workdir, usual: [/]}
  Config.MacAddress: --mac-address
  Config.Labels: {option: --label, except: [com.docker.compose., io.podman.compose., desktop.docker.io/,
                                            PODMAN_SYSTEMD_UNIT]}
  Config.StopSignal: {option: --stop-signal, usual: [SIGTERM, "15"]}
  Config.StopTimeout: {option: --stop-timeout, usual: ["10"]}
  Config.Healthcheck.Test: {reader: health_test}
  Config.Healthcheck.Interval: {option: --health-interval, form: "{}ns"}
  Config.Healthcheck.Timeout: {option: --health-timeout, form: "{}ns"}
  Config.Healthcheck.StartPeriod: {option: --health-start-period, form: "{}ns"}
  Config.Healthcheck.StartInterval: {option: --health-start-interval, form: "{}ns"}
  Config.Healthcheck.Retries: --health-retries
  Config.Image: ignore
  Config.Entrypoint: ignore
  Config.Cmd: ignore
  Config.Volumes: ignore
  Config.ExposedPorts: ignore
  Config.AttachStdin: ignore
  Config.AttachStdout: ignore
  Config.AttachStderr: ignore
  Config.StdinOnce: ignore
  Config.ArgsEscaped: ignore

  HostConfig.AutoRemove: --rm
  HostConfig.RestartPolicy: {option: --restart, form: "{Name}{:MaximumRetryCount}", usual: ["no"]}
  HostConfig.NetworkMode: {reader: networks}
  HostConfig.PortBindings: {reader: ports}
  HostConfig.Dns: --dns
  HostConfig.DnsOptions: --dns-option
  HostConfig.DnsSearch: --dns-search
  HostConfig.ExtraHosts: --add-host
  HostConfig.DeviceRequests: {reader: gpus}
  HostConfig.Devices: {option: --device, form: "{PathOnHost}{:PathInContainer}{:CgroupPermissions}"}
  HostConfig.DeviceCgroupRules: --device-cgroup-rule
  HostConfig.Runtime: {option: --runtime, usual: [runc, oci]}
  HostConfig.IpcMode: {option: --ipc, usual: [private, shareable]}
  HostConfig.PidMode: {option: --pid, usual: [private]}
  HostConfig.UTSMode: {option: --uts, usual: [private]}
  HostConfig.UsernsMode: {option: --userns, refuse: [private]}
  HostConfig.CgroupnsMode: {option: --cgroupns, usual: [private]}
  HostConfig.CgroupParent: {option: --cgroup-parent, usual: [user.slice, machine.slice]}
  HostConfig.ShmSize: {option: --shm-size, usual: ["67108864", "65536000"]}
  HostConfig.Ulimits: {option: --ulimit, form: "{Name}={Soft}:{Hard}"}
  HostConfig.Privileged: --privileged
  HostConfig.ReadonlyRootfs: --read-only
  HostConfig.Init: --init
  HostConfig.CapAdd: --cap-add
  HostConfig.CapDrop: --cap-drop
  HostConfig.GroupAdd: --group-add
  HostConfig.SecurityOpt: {option: --security-opt, refuse: ["seccomp={"]}
  HostConfig.Sysctls: --sysctl
  HostConfig.StorageOpt: --storage-opt
  HostConfig.Tmpfs: {option: --tmpfs, joiner: ":"}
  HostConfig.Memory: --memory
  HostConfig.MemoryReservation: --memory-reservation
  HostConfig.MemorySwap: --memory-swap
  HostConfig.MemorySwappiness: {option: --memory-swappiness, usual: ["-1"]}
  HostConfig.OomKillDisable: --oom-kill-disable
  HostConfig.OomScoreAdj: --oom-score-adj
  HostConfig.PidsLimit: --pids-limit
  HostConfig.NanoCpus: {reader: cpus}
  HostConfig.CpuShares: --cpu-shares
  HostConfig.CpuPeriod: --cpu-period
  HostConfig.CpuQuota: --cpu-quota
  HostConfig.CpusetCpus: --cpuset-cpus
  HostConfig.CpusetMems: --cpuset-mems
  HostConfig.BlkioWeight: --blkio-weight
  HostConfig.LogConfig.Type: {option: --log-driver, usual: [json-file, journald]}
  HostConfig.LogConfig.Config: --log-opt
  HostConfig.Annotations: {option: --annotation, except: [io.container., io.kubernetes.cri-o., io.podman.,
                                                          org.opencontainers., org.systemd., run.oci.]}
  HostConfig.Mounts: {refuse: [Subpath, SizeBytes, NonRecursive]}
  HostConfig.Binds: ignore
  HostConfig.VolumesFrom: ignore
  HostConfig.ContainerIDFile: ignore
  HostConfig.ConsoleSize: ignore
  HostConfig.MaskedPaths: ignore
  HostConfig.ReadonlyPaths: ignore

  # Podman's own.
  Config.Umask: {option: --umask, usual: ["0022"]}
  Config.Timezone: --tz
  Config.HealthcheckOnFailureAction: {option: --health-on-failure, usual: [none]}
  Config.HealthLogDestination: ignore
  Config.HealthcheckMaxLogCount: ignore
  Config.HealthcheckMaxLogSize: ignore
  Config.Annotations: ignore
  Config.CreateCommand: {reader: as_created}
  Config.Passwd: ignore
  Config.sdNotifyMode: ignore
  HostConfig.CgroupMode: {option: --cgroupns, usual: [private]}
  HostConfig.Cgroups: {option: --cgroups, usual: [default]}
  HostConfig.CgroupManager: ignore
  HostConfig.LogConfig.Path: ignore
  HostConfig.LogConfig.Size: ignore
