# The command lines of container engines.
#
#   engines         programs whose `run` takes Docker's options
#   engine_options  options before `run` that take a value
#   aliases         the long name of each other spelling of an option of `run`
#   switches        the options of Docker's and Podman's `run` that take no value; all others take one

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
