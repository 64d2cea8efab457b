// Copies a value from the object that a Widget names into the Widget's status.

package main

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const (
	sourceIndex = "spec.source"
	workers     = 16
)

type reconciler struct {
	client.Client
	newSource func() client.Object
	valueOf   func(client.Object) string
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var widget Widget
	if err := r.Get(ctx, request.NamespacedName, &widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	source := r.newSource()
	key := client.ObjectKey{Namespace: widget.Namespace, Name: widget.Spec.Source}
	if err := r.Get(ctx, key, source, client.UnsafeDisableDeepCopy); err != nil {
		// The mapped watch brings the Widget back when its source appears.
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	wanted := WidgetStatus{Value: r.valueOf(source), ObservedGeneration: widget.Generation}
	if widget.Status == wanted {
		return ctrl.Result{}, nil
	}
	patch := client.MergeFrom(widget.DeepCopy())
	widget.Status = wanted
	return ctrl.Result{}, r.Status().Patch(ctx, &widget, patch)
}

func (r *reconciler) readersOf(ctx context.Context, source client.Object) []ctrl.Request {
	var widgets WidgetList
	err := r.List(ctx, &widgets, client.InNamespace(source.GetNamespace()),
		client.MatchingFields{sourceIndex: source.GetName()}, client.UnsafeDisableDeepCopy)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "cannot list the Widgets of a source")
		return nil
	}
	requests := make([]ctrl.Request, len(widgets.Items))
	for i := range widgets.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&widgets.Items[i])
	}
	return requests
}

func (r *reconciler) setup(ctx context.Context, manager ctrl.Manager) error {
	err := manager.GetFieldIndexer().IndexField(ctx, &Widget{}, sourceIndex, func(object client.Object) []string {
		return []string{object.(*Widget).Spec.Source}
	})
	if err != nil {
		return err
	}
	valueChanged := predicate.Funcs{
		// Every Widget runs at start-up anyway, so the sources of the first list need no mapping.
		CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList },
		UpdateFunc: func(e event.UpdateEvent) bool { return r.valueOf(e.ObjectOld) != r.valueOf(e.ObjectNew) },
	}
	return ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(r.newSource(), handler.EnqueueRequestsFromMapFunc(r.readersOf), builder.WithPredicates(valueChanged)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}
