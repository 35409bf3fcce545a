/* Reading what `inspect` prints. The samples are written after real ones, and also seed a fuzzer.
 */
#include "config/container_copy.h"
#include "config/service_drift.h"
#include "fixture.h"
#include "input/bash_source.h"
#include "input/doc.h"

/* The sample, with a change that is written in YAML. */
static cJSON *sample(const char *engine, const char *change)
{
	char *path = xasprintf("tests/fuzz/inputs/container/%s.json", engine);
	struct buf text = { 0 };
	struct error err;

	assert_int_equal(doc_read(&(struct doc){ path, &err }, &text), 0);

	cJSON *all = json_parse(text.data, text.len, JSON_STRICT, NULL), *patch = yaml(change);

	json_patch(all, patch);
	cJSON_Delete(patch);
	buf_release(&text);
	free(path);
	return all;
}

/* On one line. */
static struct container_copy copy_of(const char *engine, const char *change)
{
	char *patch = xasprintf("container: %s", change);
	cJSON *all = sample(engine, patch);
	struct container_copy copy =
		container_copy_read(json_get(all, "container"), json_get(all, "image"),
	                            json_at(all, "container.Config.Image")->valuestring);
	struct buf line = { 0 };

	buf_adds(&line, copy.text);
	buf_replace(&line, " \\\n ", "");
	xtake(&copy.text, buf_detach(&line));
	cJSON_Delete(all);
	free(patch);
	return copy;
}

TEST(a_container_of_dockers_is_copied_without_its_secrets_or_what_the_image_gives)
{
	struct container_copy copy = copy_of("docker", "{}");

	assert_null(copy.unknown);
	assert_string_equal(
		copy.text,
		" --network ai_default --network-alias ai-llm-1 --network-alias llm"
		" -p 127.0.0.1:8001:8000 -p '[::1]:8001:8000' --restart unless-stopped"
		" --cap-add CAP_SYS_NICE --add-host host.docker.internal:host-gateway --ipc host"
		" --security-opt label=disable --tmpfs /tmp:size=1g --shm-size 17179869184"
		" --runtime nvidia --cpus 7.5 --device /dev/kfd:/dev/kfd:rwm"
		" --gpus '\"device=0,1\",driver=nvidia' --ulimit memlock=-1:-1 --ulimit core=0:0"
		" -e SPEC_N=3 -e HF_TOKEN -e NOTE --health-cmd 'curl -f "
		"http://localhost:8000/health'"
		" --health-interval 30000000000ns --label 'team=ml ops' -v "
		"/home/me/models:/models:ro"
		" -v 9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f9d2f:/data"
		" -v ai_cache:/root/.cache vllm/vllm-openai:v0.22.0 /models/Qwen3.6-27B"
		" --speculative-config '{\"method\":\"mtp\"}'");
	assert_string_equal(json_string(copy.hidden, "HF_TOKEN"), "hf_0123456789abcdefghij");
	assert_string_equal(json_string(copy.hidden, "NOTE"), "for the night shift only");
	container_copy_release(&copy);
}

TEST(a_container_of_podmans_gets_its_devices_as_they_were_typed)
{
	struct container_copy copy = copy_of("podman", "{}");

	assert_null(copy.unknown);
	assert_string_equal(copy.text,
	                    " --network pasta -p 0.0.0.0:8080:8080 --rm --pids-limit 2048"
	                    " -e HOME=/root --device nvidia.com/gpu=all --group-add keep-groups"
	                    " -v /srv/m:/m:Z ghcr.io/ggml-org/llama.cpp:server-cuda -m /m/q.gguf");
	container_copy_release(&copy);
}

TEST(each_setting_is_copied_or_named)
{
	static const struct {
		const char *change, *holds, *unknown;
	} rows[] = {
		{ "{HostConfig: {DeviceRequests: [{Count: -1, Capabilities: [[gpu]]}]}}",
		  " --gpus all " },
		{ "{HostConfig: {DeviceRequests: [{Count: 2, Capabilities: [[compute, gpu]]}]}}",
		  " --gpus 2,capabilities=compute " },
		{ "{HostConfig: {DeviceRequests: [{Driver: cdi, DeviceIDs: [a.com/gpu=0]}]}}",
		  " --device a.com/gpu=0 " },
		{ "{HostConfig: {RestartPolicy: {Name: on-failure, MaximumRetryCount: 3}}}",
		  " --restart on-failure:3 " },
		{ "{Config: {Hostname: box, User: '1000', Tty: true}}",
		  " --hostname box --user 1000 --tty " },
		{ "{Config: {Entrypoint: [bash, -c], Cmd: ['exec vllm serve $M']}}",
		  " --entrypoint bash vllm/vllm-openai:v0.22.0 -c 'exec vllm serve $M'" },
		{ "{Config: {Entrypoint: null, Cmd: [/run, m]}}",
		  " --entrypoint /run vllm/vllm-openai:v0.22.0 m" },
		{ "{Config: {Image: mine}}", " --entrypoint vllm mine serve /models/" },
		{ "{NetworkSettings: {Networks: {web: {}}}}",
		  " --network-alias llm --network web " },
		{ "{HostConfig: {NewThing: 1}}", NULL, "HostConfig.NewThing" },
		{ "{HostConfig: {Links: ['/db:/llm/db']}}", NULL, "HostConfig.Links" },
		{ "{HostConfig: {PublishAllPorts: true}}", NULL, "HostConfig.PublishAllPorts" },
		{ "{HostConfig: {PortBindings: {9/tcp: [{HostPort: ''}]}}}", NULL,
		  "a port that the engine chose" },
		{ "{HostConfig: {Mounts: [{VolumeOptions: {Subpath: a}}]}}", NULL,
		  "HostConfig.Mounts" },
		{ "{HostConfig: {SecurityOpt: ['seccomp={}']}}", NULL, "HostConfig.SecurityOpt" },
		{ "{Config: {Env: ['DOCKER_HOST=ssh://somebody@somewhere']}}", NULL,
		  "DOCKER_HOST" },
		{ "{Mounts: [{Type: image, Source: a, Destination: /a}]}", NULL, "Mounts" },
		{ "{Config: {Tty: sometimes}}", NULL, "Tty" },
		{ "{Pod: abc}", NULL, "Pod" },
	};

	EACH(row, rows)
	{
		struct container_copy copy = copy_of("docker", row->change);

		assert_string_equal(text_or(copy.unknown, ""), text_or(row->unknown, ""));
		assert_holds(copy.text, text_or(row->holds, " "));
		container_copy_release(&copy);
	}
}

TEST(a_service_is_compared_with_its_container)
{
#define SERVICE(fields) "compose: {services: {llm: " fields "}}"
	static const char *const rows[][2] = {
		{ "{}", "" },
		{ SERVICE("{entrypoint: [vllm, serve]}"), "" },
		{ SERVICE("{environment: {SPEC_N: '0'}}"), "its variable SPEC_N" },
		{ SERVICE("{environment: {SPEC_N: null}}"), "its variable SPEC_N" },
		{ SERVICE("{environment: {NEW: '1'}}"), "its variable NEW" },
		{ SERVICE("{command: [m]}"), "its command" },
		{ SERVICE("{entrypoint: []}"), "its command" },
		{ SERVICE("{volumes: []}"), "its mounts" },
		{ SERVICE("{ports: [{target: 8000, published: '8001'}]}"), "its ports" },
		{ "compose: {volumes: {cache: {name: other}}}", "its mounts" },
		{ "image: {Id: 'sha256:newer'}", "its image" },
	};

	EACH(row, rows)
	{
		cJSON *all = sample("docker", (*row)[0]);
		char *what = service_drift(json_get(all, "compose"), "llm",
		                           json_get(all, "container"), json_get(all, "image"));

		assert_string_equal(text_or(what, ""), (*row)[1]);
		cJSON_Delete(all);
		free(what);
	}
}

TEST(bash_source_is_spelled_as_zero)
{
	assert_text(bash_source_as_zero("${BASH_SOURCE[0]} $BASH_SOURCE/x ${BASH_SOURCE%/*} "
	                                "${BASH_SOURCE[-1]:-$0} $BASH_SOURCE_DIR BASH_SOURCE"),
	            "${0} $0/x ${0%/*} ${0:-$0} $BASH_SOURCE_DIR BASH_SOURCE");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_container_of_dockers_is_copied_without_its_secrets_or_what_the_image_gives),
		cmocka_unit_test(a_container_of_podmans_gets_its_devices_as_they_were_typed),
		cmocka_unit_test(each_setting_is_copied_or_named),
		cmocka_unit_test(a_service_is_compared_with_its_container),
		cmocka_unit_test(bash_source_is_spelled_as_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
