#include "base/json.h"

#include <inttypes.h>
#include <stdio.h>

static void print_string(const char *text)
{
	putchar('"');
	while (*text) {
		size_t size = str_utf8_size(text);

		if (!size)
			fputs("\\ufffd", stdout);
		else if (*text == '"' || *text == '\\')
			printf("\\%c", *text);
		else if ((unsigned char)*text < ' ')
			printf("\\u%04x", *text);
		else
			fwrite(text, 1, size, stdout);
		text += size ? size : 1;
	}
	putchar('"');
}

static void begin_member(struct json *json, const char *key)
{
	if (json->open.len)
		printf("%s\n%*s", json->has_members ? "," : "", 2 * (int)json->open.len, "");
	if (key) {
		print_string(key);
		fputs(": ", stdout);
	}
	json->has_members = true;
}

static void open_bracket(struct json *json, const char *key, const char *pair)
{
	begin_member(json, key);
	putchar(pair[0]);
	buf_char(&json->open, pair[1]);
	json->has_members = false;
}

void json_object(struct json *json, const char *key)
{
	open_bracket(json, key, "{}");
}

void json_array(struct json *json, const char *key)
{
	open_bracket(json, key, "[]");
}

void json_close(struct json *json)
{
	char bracket = json->open.data[--json->open.len];

	if (json->has_members)
		printf("\n%*s", 2 * (int)json->open.len, "");
	printf("%c%s", bracket, json->open.len ? "" : "\n");
	json->has_members = true;
}

void json_string(struct json *json, const char *key, const char *value)
{
	begin_member(json, key);
	if (value)
		print_string(value);
	else
		fputs("null", stdout);
}

void json_strings(struct json *json, const char *key, const struct args *values)
{
	json_array(json, key);
	vec_each (value, values)
		json_string(json, NULL, value);
	json_close(json);
}

void json_number(struct json *json, const char *key, int64_t value)
{
	begin_member(json, key);
	printf("%" PRId64, value);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_member(json, key);
	fputs(value ? "true" : "false", stdout);
}
