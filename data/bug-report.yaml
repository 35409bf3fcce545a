# What a bug report says of the server's surroundings.
#
#   servers            by the name of the server's file, the `commands` whose output its bug form
#                      asks for
#   more_variables     how the names start of variables that bear on a server, beside those of
#                      launch.public_variables in its file and in generic.yaml
#   ignored_variables  how the names start of those that only say where files are or what is logged
#   host_variables     likewise, for those that matter only in a container
#   gpu_options        the options of `docker run` that give a container its GPUs
#   run_options        the others that bear on the server. Ports, mounts and variables come anyway
#   telling_folders    how the names start of folders that say what a file is, and so stay in its path
#   gpu_log            lines of a server's log that name a GPU. The first entry that finds any is used
#   gpu_files          likewise, in the `files` by which each driver describes this machine's GPUs
#   driver_files       likewise, for the version of NVIDIA's driver
#
# An entry of the last three takes each line that matches the pattern `line`, and keeps what stands
# after the text `from` and before the first text of `to`. Of its `example`, that must give `gives`.

servers:
  vllm: {commands: [vllm collect-env]}
  sglang: {commands: [python3 -m sglang.check_env]}
  llama.cpp: {commands: [llama-server --version, llama-server --list-devices]}
  ollama: {commands: [ollama --version]}

more_variables: [GGML_, SAFETENSORS_, TOKENIZERS_, ONEAPI_, SYCL_, ZE_, RADV_, AMD_VULKAN_]
ignored_variables: [QWENDIAG_, HF_HOME, HF_HUB_CACHE, HF_DATASETS_, HF_TOKEN, HF_ENDPOINT,
                    TRANSFORMERS_CACHE, TRITON_CACHE_DIR, TORCH_HOME, TORCHINDUCTOR_CACHE_DIR,
                    CUDA_HOME, CUDA_PATH, CUDA_CACHE_PATH, ROCM_PATH, ROCM_HOME, HIP_PATH,
                    NVIDIA_REQUIRE_, PYTHONUNBUFFERED, PYTHONDONTWRITEBYTECODE, PYTHONPYCACHEPREFIX,
                    PYTHONIOENCODING, PYTHONSTARTUP, PYTHONHOME, PYTHON_, VLLM_CACHE_ROOT,
                    VLLM_CONFIG_ROOT, VLLM_HOST_IP, LLAMA_CACHE, OLLAMA_ORIGINS]
host_variables: [LD_LIBRARY_PATH]

gpu_options: [--gpus, --device, --runtime, --group-add]
run_options: [--ipc, --shm-size, --ulimit, --memory, --cpus, --cpuset-cpus, --privileged, --cap-add,
              --workdir]

telling_folders: [patch, models--]

gpu_log:
  - line: 'using device (?!CPU)\S+ \('
    from: 'using device '
    to: [' - ']
    example: 'load: using device CUDA0 (NVIDIA GeForce RTX 3090) (0000:a1:00.0) - 23861 MiB free'
    gives: CUDA0 (NVIDIA GeForce RTX 3090) (0000:a1:00.0)
  - line: '  - (?!CPU|BLAS)\w+ *: .* MiB free\)'
    from: '  - '
    to: [' (']
    example: '0.00.233.880 I   - CUDA0   : NVIDIA GeForce RTX 3090 (24126 MiB, 23861 MiB free)'
    gives: 'CUDA0   : NVIDIA GeForce RTX 3090'
  - line: 'msg="inference compute" .*library=(?!cpu)'
    from: ' library='
    to: [' libdirs=', ' available=']
    example: >-
      msg="inference compute" id=GPU-92ad library=CUDA compute=7.5 name=CUDA0 description="Tesla T4"
      libdirs=ollama,cuda_v13 driver=13.1 total="15.0 GiB" available="14.6 GiB"
    gives: CUDA compute=7.5 name=CUDA0 description="Tesla T4"

# Reading these starts no program: nvidia-smi can take a second.
gpu_files:
  - files: /proc/driver/nvidia/gpus/*/information
    line: '^Model:\s+(?!Unknown)\S'
    from: 'Model:'
    example: "Model: \t\t NVIDIA GeForce RTX 3090"
    gives: NVIDIA GeForce RTX 3090
  - files: /sys/bus/pci/drivers/amdgpu/*/product_name
    line: '\S'
    example: AMD Instinct MI300X OAM
    gives: AMD Instinct MI300X OAM

driver_files:
  - files: /sys/module/nvidia/version
    line: '^\d'
    example: 580.95.05
    gives: 580.95.05
