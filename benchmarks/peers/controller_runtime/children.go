// Each Widget keeps a ConfigMap, a Service and a Deployment, and deletes its other ConfigMaps.

package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const ownerIndex = "owner"

type parent struct{ client.Client }

func (r *parent) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var widget Widget
	if err := r.Get(ctx, request.NamespacedName, &widget); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.keepChildren(ctx, &widget); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.prune(ctx, &widget); err != nil {
		return ctrl.Result{}, err
	}
	wanted := WidgetStatus{Value: widget.Spec.Source, ObservedGeneration: widget.Generation}
	if widget.Status == wanted {
		return ctrl.Result{}, nil
	}
	patch := client.MergeFrom(widget.DeepCopy())
	widget.Status = wanted
	return ctrl.Result{}, r.Status().Patch(ctx, &widget, patch)
}

func (r *parent) keepChildren(ctx context.Context, widget *Widget) error {
	name := metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}
	labels := map[string]string{"widget": widget.Name}
	config := &corev1.ConfigMap{ObjectMeta: name}
	service := &corev1.Service{ObjectMeta: name}
	deployment := &appsv1.Deployment{ObjectMeta: name}
	children := []struct {
		object client.Object
		edit   func()
	}{
		{config, func() { config.Data = map[string]string{"source": widget.Spec.Source} }},
		{service, func() {
			service.Spec.ClusterIP, service.Spec.Selector = "None", labels
			if len(service.Spec.Ports) != 1 {
				service.Spec.Ports = make([]corev1.ServicePort, 1)
			}
			service.Spec.Ports[0].Port = 80
		}},
		{deployment, func() {
			deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
			deployment.Spec.Template.Labels = labels
			pod := &deployment.Spec.Template.Spec
			if len(pod.Containers) != 1 {
				pod.Containers = make([]corev1.Container, 1)
			}
			pod.Containers[0].Name, pod.Containers[0].Image = "web", "web"
		}},
	}
	for _, child := range children {
		_, err := ctrl.CreateOrUpdate(ctx, r.Client, child.object, func() error {
			child.edit()
			return ctrl.SetControllerReference(widget, child.object, r.Scheme())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *parent) prune(ctx context.Context, widget *Widget) error {
	var owned corev1.ConfigMapList
	err := r.List(ctx, &owned, client.InNamespace(widget.Namespace),
		client.MatchingFields{ownerIndex: string(widget.UID)}, client.UnsafeDisableDeepCopy)
	for i := 0; err == nil && i < len(owned.Items); i++ {
		if owned.Items[i].Name != widget.Name {
			err = client.IgnoreNotFound(r.Delete(ctx, &owned.Items[i]))
		}
	}
	return err
}

func (r *parent) setup(ctx context.Context, manager ctrl.Manager) error {
	err := manager.GetFieldIndexer().IndexField(ctx, &corev1.ConfigMap{}, ownerIndex, func(object client.Object) []string {
		if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
			return []string{string(owner.UID)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// A child is made only by a run of its owner, so that needs no second run.
	notCreation := builder.WithPredicates(predicate.Funcs{CreateFunc: func(event.CreateEvent) bool { return false }})
	return ctrl.NewControllerManagedBy(manager).
		For(&Widget{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&corev1.ConfigMap{}, notCreation).
		Owns(&corev1.Service{}, notCreation).
		Owns(&appsv1.Deployment{}, notCreation).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}
