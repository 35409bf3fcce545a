# Programs that may stand around a model server, by the names that /proc gives them.
#
#   forwarders   listen on a port for a container
#   tunnels      listen on a port for another machine, whatever their arguments say
#   wrappers     start one program and wait for it
#   supervisors  start a server again when it ends, so qwendiag must not stop it
#   toolkits     in the path of a script that is sourced to set up Python or a compiler, and that sets
#                none of a launch script's own variables

forwarders: [docker-proxy, rootlesskit, rootlessport, rootlessport-ch, slirp4netns, pasta,
             pasta.avx2, conmon, dockerd, com.docker.back, gvproxy]
tunnels: [ssh, autossh, kubectl, socat, qwendiag]
wrappers: [sh, bash, dash, ash, zsh, env, sudo, su, runuser, uv, uvx, conda, mamba, micromamba, pixi,
           poetry, time, timeout, tee, flock, tini, dumb-init, docker, podman]
supervisors: [supervisord, runsv, s6-supervise, supervise, supervise-daemo, circusd, PM2, pm2, monit,
              kubelet, containerd-shim, slurmstepd, raylet, gpustack, lm-studio, lms, llmster,
              llama-swap, llama-server, ollama]
toolkits: [/activate, /etc/profile, /setvars.sh, /lmod/, /.cargo/env, /.local/bin/env]
