/* Intrusive circular lists. An unlinked node points to itself. */
#ifndef UTIL_LIST_H
#define UTIL_LIST_H

#include <stdbool.h>
#include <stddef.h>

struct list {
	struct list *next;
	struct list *prev;
};

#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The body may unlink `node`, but no other. */
#define list_for_each(node, head)                                                                \
	for (struct list * (node) = (head)->next, *node##_next = (node)->next; (node) != (head); \
	     (node) = node##_next, node##_next = (node)->next)

static inline void list_init(struct list *node)
{
	node->next = node;
	node->prev = node;
}

static inline bool list_is_empty(const struct list *head)
{
	return head->next == head;
}

static inline bool list_is_linked(const struct list *node)
{
	return node->next != node;
}

static inline void list_append(struct list *head, struct list *node)
{
	node->prev = head->prev;
	node->next = head;
	head->prev->next = node;
	head->prev = node;
}

/* Harmless on an unlinked node. */
static inline void list_remove(struct list *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
	list_init(node);
}

/* The list must not be empty. */
static inline struct list *list_take_first(struct list *head)
{
	struct list *first = head->next;

	head->next = first->next;
	head->next->prev = head;
	list_init(first);
	return first;
}

#endif
