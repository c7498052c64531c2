/* A row's "syscalls", both ways. */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/format/json_input.h"

void emit_syscalls(struct buffer *out, struct syscall_list list);

struct syscall_list input_syscalls(struct json_input *in, const json_t *row, struct arena *arena);
