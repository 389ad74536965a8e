#include "test/dapltest/command.h"

#include <stddef.h>

const char *const operation_names[] = { "RR", "RW", "SR" };

/* The three validation messages are sent by the server, the client and the server again. */
static struct operation validation_operation(unsigned place)
{
	return (struct operation){ place != 1, SEND_RECEIVE, 1, USUAL_SEGMENT_SIZE, false };
}

bool command_add_validation(struct command *command)
{
	if (command->operation_count > MAX_OPERATIONS - VALIDATION_OPERATIONS)
		return false;
	for (unsigned i = 0; i < VALIDATION_OPERATIONS; i++)
		command->operations[command->operation_count++] = validation_operation(i);
	return true;
}

static bool ends_in_validation(const struct command *command)
{
	if (command->operation_count < VALIDATION_OPERATIONS)
		return false;

	const struct operation *last =
		&command->operations[command->operation_count - VALIDATION_OPERATIONS];

	for (unsigned i = 0; i < VALIDATION_OPERATIONS; i++)
		if (last[i].kind != SEND_RECEIVE ||
		    last[i].by_server != validation_operation(i).by_server)
			return false;
	return true;
}

static const char *operation_problem(const struct operation *operation)
{
	if (operation->kind > SEND_RECEIVE)
		return "an operation must be SR, RW or RR";
	if (operation->segments < 1 || operation->segments > MAX_SEGMENTS)
		return "an operation must have from 1 to 1024 segments";
	if (operation_bytes(operation) > MAX_OPERATION_BYTES)
		return "an operation may move at most 1 GiB";
	if (operation->reap_late && operation->kind != SEND_RECEIVE)
		return "-f goes only with SR";
	return NULL;
}

static const char *transaction_problem(const struct command *command)
{
	unsigned sends[2] = { 0 }, late[2] = { 0 };

	if (command->threads < 1 || command->threads > MAX_THREADS)
		return "there must be from 1 to 1024 threads";
	if (command->endpoints < 1 || command->threads * command->endpoints > MAX_CONNECTIONS)
		return "threads times endpoints must be from 1 to 2048";
	for (uint32_t i = 0; i < command->operation_count; i++) {
		const struct operation *operation = &command->operations[i];

		sends[operation->by_server] += operation->kind == SEND_RECEIVE;
		late[operation->by_server] += operation->reap_late;
	}
	if (!sends[false] || !sends[true])
		return "the client and the server each need an SR operation";
	if (late[false] != late[true])
		return "-f comes in pairs: one client SR and one server SR";
	if (command->validate && !ends_in_validation(command))
		return "validation needs its three SR operations at the end";
	return NULL;
}

const char *command_problem(const struct command *command)
{
	if (command->request == REQUEST_QUIT || command->request == REQUEST_MATRIX)
		return NULL;
	if (command->iterations < 1)
		return "there must be at least one iteration";
	if (command->operation_count > MAX_OPERATIONS)
		return "there may be at most 100 operations";
	for (uint32_t i = 0; i < command->operation_count; i++) {
		const char *problem = operation_problem(&command->operations[i]);

		if (problem)
			return problem;
	}
	if (command->request == REQUEST_TRANSACTION)
		return transaction_problem(command);
	if (command->operation_count != 1 || command->operations[0].kind == SEND_RECEIVE)
		return "a performance test takes one operation, RW or RR";
	return NULL;
}
